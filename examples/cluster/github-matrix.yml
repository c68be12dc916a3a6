# Runs a study as a GitHub Actions matrix, and leaves the merged run as an artifact. Copy it to .github/workflows/, and
# set the repository variable REDTEAM_GIT_URL as for the Pages workflow. A runner's disk does not outlive its job, so
# a shard that is run again starts from nothing.
name: Study

on: workflow_dispatch

permissions:
  contents: read

env:
  RUN: run-${{ github.run_number }}
  URL: ${{ vars.REDTEAM_GIT_URL }}

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable && cargo install --locked --no-default-features --git "$URL" redteam
      - run: redteam run --name "$RUN" --shard "$SHARD"
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      # Anyone who can read the repository can read its artifacts, so withheld text stays behind.
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: |
            results/${{ env.RUN }}.shard-*
            !results/*/private

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - run: rustup update stable && cargo install --locked --no-default-features --git "$URL" redteam
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: results
          merge-multiple: true
      - run: redteam merge results/"$RUN".shard-* --name "$RUN"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.RUN }}
          path: results/${{ env.RUN }}
          include-hidden-files: true
