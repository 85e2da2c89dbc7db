#!/bin/bash
# Commits, merges, packs and checks a repository.
set -eu
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE='1000000000 +0000' GIT_COMMITTER_DATE='1000000000 +0000'
cd "$(mktemp -d -p .)"
git init -q -b main
git config user.name test
git config user.email test@example.invalid
for branch in one two; do
  git checkout -q -B $branch
  for step in 1 2 3 4 5; do
    seq $step 7 20000 >$branch
    git add . && git commit -q -m "$branch $step"
  done
done
git checkout -q one && git merge -q --no-ff --no-edit two
git gc -q --aggressive && git fsck --full && git log --stat
