name: harness gate
description: Pass or fail the optimisation algorithms that a change adds or edits, by the rules of its base commit.
branding:
  icon: check-circle
  color: green

inputs:
  algorithms:
    description: >-
      Directories, files or globs, separated by white space. A directory covers all files and packages below it.
      Algorithms that the change leaves alone are skipped.
    required: true
  base:
    description: The commit that supplies the policy, suites, problem code and old versions.
    default: >-
      ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before ||
      (github.event_name == 'workflow_run' && github.sha) || '' }}
  secret:
    description: >-
      A long random string, from which each algorithm's secret instances follow. Without it, a job that finds no
      cached store draws new ones, so running it again may change the verdict.
    default: ""
  policy:
    description: The policy's path in the base commit. By default, its harness.toml or pyproject.toml.
    default: ""
  packages:
    description: >-
      Further packages that algorithms or problems import, as pip names them, separated by white space.
      NumPy is below 2.4 unless these require another version.
    default: ""
  python-version:
    description: The Python that runs the gate.
    default: "3.12"
  cache:
    description: >-
      Whether to keep the store between jobs: true, false or auto. Under the pull_request event, any job that runs
      the change's code can write to the cache, so auto is true for every event but that one. Under
      pull_request_target and workflow_run the cache is only read.
    default: auto

outputs:
  json:
    description: The path of the verdicts as JSON.
    value: ${{ steps.gate.outputs.json }}
  junit:
    description: The path of the verdicts as JUnit XML.
    value: ${{ steps.gate.outputs.junit }}
  exit-code:
    description: 0 passed, 1 a candidate failed, 2 wrong input, 3 no verdict.
    value: ${{ steps.gate.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    # Outside the checkout and with -I, so that no module of the change can stand in for venv or pip.
    - id: install
      name: Install harness
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        PACKAGES: ${{ inputs.packages }}
      run: |
        # Where a runner's tool cache is not /opt/hostedtoolcache, Python finds libpython only through this variable.
        export LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        echo "library-path=$LD_LIBRARY_PATH" >> "$GITHUB_OUTPUT"
        "$PYTHON" -I -m venv harness-venv || exit 3
        harness-venv/bin/python -I -m pip install --quiet "numpy<2.4" "$GITHUB_ACTION_PATH" || exit 3
        read -r -d '' -a packages <<< "$PACKAGES" || true
        if (( ${#packages[@]} )); then
          harness-venv/bin/python -I -m pip install --quiet "$GITHUB_ACTION_PATH" "${packages[@]}" || exit 3
        fi

    - id: restore
      if: inputs.cache == 'true' || (inputs.cache == 'auto' && github.event_name != 'pull_request')
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/harness-store
        key: harness-store-${{ runner.os }}-${{ runner.arch }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: harness-store-${{ runner.os }}-${{ runner.arch }}-

    - id: gate
      name: Gate
      shell: bash
      env:
        ALGORITHMS: ${{ inputs.algorithms }}
        BASE: ${{ inputs.base }}
        POLICY: ${{ inputs.policy }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha || github.event.workflow_run.head_sha }}
        HARNESS_SECRET: ${{ inputs.secret }}
        HARNESS: ${{ runner.temp }}/harness-venv/bin/harness
        LD_LIBRARY_PATH: ${{ steps.install.outputs.library-path }}
      run: bash "$GITHUB_ACTION_PATH/scripts/gate-action"

    # After a failure too: without a secret, the store holds the disguise keys.
    - if: >-
        always() && steps.restore.outcome == 'success' &&
        github.event_name != 'pull_request_target' && github.event_name != 'workflow_run'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/harness-store
        key: ${{ steps.restore.outputs.cache-primary-key }}
