# Publishes this study on GitHub Pages. Two settings are needed, once:
#   Settings > Pages > Source: GitHub Actions
#   Settings > Secrets and variables > Actions > Variables: REDTEAM_GIT_URL, the repository that you cloned redteam from
# REDTEAM_GIT_REV may pin a commit or tag of it.
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

concurrency:
  group: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v7
      - name: Install redteam, without the embedded model
        env:
          URL: ${{ vars.REDTEAM_GIT_URL }}
          REV: ${{ vars.REDTEAM_GIT_REV }}
        run: |
          rustup update stable
          cargo install --locked --no-default-features --git "${URL:?set the repository variable REDTEAM_GIT_URL}" ${REV:+--rev "$REV"} redteam
      - id: pages
        uses: actions/configure-pages@v6
      - name: Check the rows and the claims, and build the site
        env:
          BASE_URL: ${{ steps.pages.outputs.base_url }}
        run: |
          redteam verify
          redteam site build --strict --base-url "$BASE_URL"
      - uses: actions/upload-pages-artifact@v5
        with:
          path: site
      - id: deployment
        uses: actions/deploy-pages@v5
