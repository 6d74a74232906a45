# Copy to .github/workflows/spike.yml.
name: spike
on: workflow_dispatch

permissions:
  contents: read

# Two runs at once would each restore the same results and pay for the same cells.
concurrency:
  group: spike
  cancel-in-progress: false

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 360  # keep limits.batch_minutes under this, so that a run pauses before it is killed
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          pip install .  # or whatever installs pytest-spike in your project
          sudo apt-get update && sudo apt-get install -y fonts-noto-cjk
          spike install-browser
      - uses: actions/cache/restore@v4
        with:
          path: results
          key: spike-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: spike-
      - name: Compare
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        run: >-
          pytest spike_tests --models deepseek-v4-flash deepseek-v4-pro
          --budget 50 --min-pass-rate 0.5 --junitxml=junit.xml
      # Always: a run that failed or was stopped has paid for replies too.
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: results
          key: spike-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always()
        name: Summary
        run: cat results/runs/spike-runs/spike-runs.report.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: spike
          path: |
            junit.xml
            results/
