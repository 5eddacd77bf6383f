# In a copy of tunefork: tests new releases every day, and publishes all results so far.
# The branch `results` keeps them between runs. Set the repository's Pages source to GitHub Actions.
name: compatibility report
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: write
  pages: write
  id-token: write
concurrency: pages
jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Fetch the results so far
        run: |
          if git rev-parse --quiet --verify origin/results; then
            git worktree add -B results site origin/results
          else
            git worktree add --orphan -b results site
          fi
      - run: ci/publish site --profile standard
      - name: Keep the new results
        working-directory: site
        run: |
          git add stacks
          git diff --cached --quiet && exit
          git -c user.name=tunefork -c user.email=tunefork@example.invalid commit --message "Add results for new releases"
          git push origin results
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site
      - id: deployment
        uses: actions/deploy-pages@v4
