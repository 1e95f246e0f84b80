name: Set up Orogen
description: Installs a release of Orogen, checks its checksum, and keeps its cache between runs.

inputs:
  version:
    description: The release to install, such as 0.1.0.
    required: true
  sha256:
    description: The archive's checksum. Without it, the one in the release's SHA256SUMS is used.
    default: ""
  link-as:
    description: Other names for the binary, separated by spaces. Either or both of terraform and tofu.
    default: ""
  cache:
    description: Whether to keep providers and their schemas between runs.
    default: "true"
  download-url:
    description: The address of the folder that holds the release's files. By default, that of this action's own repository.
    default: ""

runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        SHA256: ${{ inputs.sha256 }}
        LINK_AS: ${{ inputs.link-as }}
        DOWNLOAD_URL: ${{ inputs.download-url }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/.github/install.sh"

    - name: Restore the cache, and save it after the job
      id: cache
      if: inputs.cache == 'true'
      uses: actions/cache@v5
      with:
        path: ${{ env.OROGEN_CACHE_DIR }}
        key: orogen-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ inputs.version }}-${{ hashFiles('**/.terraform.lock.hcl') }}
        restore-keys: orogen-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-

    # A cache that matched exactly is not saved again, so its times of use stand still.
    - name: Prune what older lock files left in it
      if: inputs.cache == 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: orogen cache prune
