// For nsrun's agent in Node.js. `./dev lint` tells Node.js where to find these packages.
'use strict';

const { recommended } = require('@eslint/js').configs;

const globals = { Buffer: 'readonly', process: 'readonly', __filename: 'readonly' };

module.exports = [
  recommended,
  { languageOptions: { sourceType: 'commonjs', globals }, rules: { eqeqeq: 'error' } },
  {
    files: ['**/loader.js'],
    languageOptions: { ecmaVersion: 5, sourceType: 'script', globals: { require: 'readonly' } },
    rules: { 'no-unused-vars': ['error', { caughtErrors: 'none' }] },
  },
];
