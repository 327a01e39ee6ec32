# For nsrun's agent in Ruby.
AllCops:
  TargetRubyVersion: 3.0
  NewCops: disable
  SuggestExtensions: false

Layout/LineLength:
  Max: 100

# Lengths and counts are left to the reader's judgement, as in the rest of the source.
Metrics:
  Enabled: false

# The agent drops its own errors on purpose, and says so in a comment each time.
Lint/SuppressedException:
  AllowComments: true

# Each file opens the same module, which is described once.
Style/Documentation:
  AllowedConstants: [NsrunAgent]
