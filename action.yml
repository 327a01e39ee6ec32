name: Set up nsrun
description: Installs nsrun, which runs a test suite so that no process or temporary file outlives it.
branding:
  icon: box
  color: gray-dark

inputs:
  version:
    description: The release to install. The default is the one that this action is part of.
    default: ''
  from:
    description: >-
      A directory or URL that has nsrun-ARCH and SHA256SUMS. The default is that release, in this
      action's repository.
    default: ''
  sha256:
    description: The checksum that the binary must have. The default is the one in SHA256SUMS.
    default: ''
  prepare:
    description: >-
      true or false: whether to use sudo to load nsrun's AppArmor profile, and to start a systemd
      manager for the runner's user. The default is true only on runners that GitHub hosts. Without
      sudo, as in a container, the step is left out.
    default: ${{ runner.environment == 'github-hosted' }}

outputs:
  path:
    description: The installed binary.
    value: ${{ steps.install.outputs.path }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        FROM: ${{ inputs.from }}
        SHA256: ${{ inputs.sha256 }}
        REPOSITORY: ${{ github.action_repository || github.repository }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/install"'
    - if: inputs.prepare == 'true'
      shell: bash
      env:
        BINARY: ${{ steps.install.outputs.path }}
      run: '"$GITHUB_ACTION_PATH/packaging/action/prepare" "$BINARY"'
