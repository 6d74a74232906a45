# Copy to .github/workflows/spike.yml.
name: spike
on:
  workflow_dispatch:
    inputs:
      new_batch:
        description: Start a new batch, with a new budget, if no results are saved
        type: boolean
        default: false

permissions:
  contents: read

# Two runs at once would each restore the same results and pay for the same cells.
concurrency:
  group: spike
  cancel-in-progress: false

jobs:
  compare:
    # Results that are saved on another branch cannot be seen from this one, so each would have a budget of its own.
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        timeout-minutes: 15
        run: |
          pip install .  # or whatever installs pytest-spike in your project
          sudo apt-get update && sudo apt-get install -y fonts-noto-cjk
          spike install-browser
      - id: restore
        uses: actions/cache/restore@v5
        with:
          path: results
          key: spike-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: spike-
      - name: Refuse to start a new budget unasked
        if: steps.restore.outputs.cache-matched-key == '' && !inputs.new_batch
        run: |
          echo "::error::No saved results were found. Restore them from the last artifact, or tick new_batch."
          exit 1
      - id: compare
        name: Compare
        timeout-minutes: 335  # keep limits.batch_minutes at 300, so that a run pauses before it is killed
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        # With exec, a cancellation reaches pytest and not only its shell.
        run: >-
          exec pytest spike_tests --models deepseek-v4-flash deepseek-v4-pro
          --budget 50 --min-pass-rate 0.5 --junitxml=junit.xml -o junit_family=xunit1
      # A run that failed or was cancelled has paid for replies too.
      - if: always() && steps.compare.outcome != 'skipped'
        uses: actions/cache/save@v5
        with:
          path: results
          key: spike-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always() && steps.compare.outcome != 'skipped'
        name: Summary
        run: |
          spike report
          cat results/runs/spike-runs/spike-runs.report.md >> "$GITHUB_STEP_SUMMARY"
      - if: always() && steps.compare.outcome != 'skipped'
        uses: actions/upload-artifact@v7
        with:
          name: spike
          path: |
            junit.xml
            results/
