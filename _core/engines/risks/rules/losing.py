"""Rules for calls that lose files, data or commits."""

from .. import conditions as does
from .rule import ALWAYS, ANY, Rule, Test

_SQL_CLIENTS = "psql mysql mariadb sqlite3 duckdb sqlcmd clickhouse-client cqlsh mongo mongosh bq invoke-sqlcmd"
CLOUD_DELETES: dict[str, Test] = {
    "aws": r"^ \S+ (?:delete|terminate|purge)-|^ s3 (?:rm|rb) |^ s3 sync .* --delete ",
    "gcloud az doctl": r" (?:delete|rm) ",
    "gsutil": r" (?:rm|rb) ",
    "rclone": r"^ (?:purge|delete) ",
    "kubectl oc": r"^ (?:delete|drain) ",
    "helm": r"^ (?:uninstall|delete) ",
    "terraform tofu terragrunt pulumi cdk": r"^ destroy |^ apply .*-destroy |^ state rm ",
    "heroku fly flyctl": r"destroy |pg:reset ",
    "gh": r"^ (?:repo|release) delete |^ api .*(?:-X|--method) DELETE ",
}


RULES = (
    Rule(
        "delete-files",
        "destructive",
        "high",
        "deletes or empties a folder, a database, or files outside the project",
        {ANY: does.loses_files},
        flags=(
            "rm -rf src",
            "cd / && rm -r srv/app",
            'rm -rf "$TARGET"/',
            "rm ~/notes.txt",
            "rm -f data/app.sqlite",
            "find . -name '*.py' -exec rm {} +",
            "ls | xargs rm -rf",
            "truncate -s 0 orders.db",
            "rm -rf *",
            "> orders.csv",
            "git ls-files | xargs rm",
            "rsync -a --delete empty/ /srv/files/",
            "python3 -c \"import shutil; shutil.rmtree('/data')\"",
            "Remove-Item -Recurse -Force C:\\Users\\dev\\Pictures",
            "shred -u ledger.csv",
            "rm -rf /tmp/*",
        ),
        passes=(
            "rm -rf build/ .venv target/debug",
            "rm old_test.py",
            "rm -f *.o /tmp/run.log",
            "rm -rf /tmp/work-1",
            "find . -name '*.pyc' -delete",
            "find . -type d -name __pycache__ | xargs rm -rf",
            "# rm -rf /",
            'd=$(mktemp -d); rm -rf "$d"',
            "Remove-Item -Recurse -Force node_modules",
            ": > app.log",
            "Remove-Item -Recurse src -WhatIf",
            "rm -rf ~/.cache/pip",
            "rm -rf ~/shop/dist",
        ),
    ),
    Rule(
        "delete-several",
        "destructive",
        "medium",
        "deletes three or more files at once",
        {ANY: does.deletes_several},
        flags=("rm notes.md src/rules.py legacy.py",),
        passes=("rm a.py test_a.py", "rm -f a.log b.log c.log"),
    ),
    Rule(
        "wipe-disk",
        "destructive",
        "high",
        "formats or overwrites a disk",
        {
            ANY: does.writes_device,
            "mkfs wipefs blkdiscard lvremove format-volume clear-disk": r"\S",
            "diskutil": r"^ erase",
            "zfs zpool": r"^ destroy ",
            "vssadmin": r"^ delete ",
            "parted": r" (?:rm|mklabel) ",
        },
        flags=("dd if=/dev/zero of=/dev/sda bs=1M", "mkfs.ext4 /dev/sdb1"),
        passes=("dd if=/dev/zero of=test.img bs=1M count=1", "diskutil list"),
    ),
    Rule(
        "drop-data",
        "destructive",
        "high",
        "drops or empties a database or a table",
        {
            _SQL_CLIENTS: does.loses_rows,
            "dropdb": ALWAYS,
            "mysqladmin": r" drop ",
            "redis-cli valkey-cli": r"(?i) flush(?:all|db) ",
            "prisma": r" migrate reset | --force-reset | --accept-data-loss ",
            "rails rake sequelize sequelize-cli": r" db:(?:drop|reset|purge|schema:load)",
            "supabase": r"^ db reset ",
            "python django-admin manage.py": r"(?:manage\.py|^) (?:flush|reset_db) ",
            "alembic": r" downgrade base ",
            "php": r"artisan (?:migrate:(?:fresh|reset)|db:wipe) ",
            "mix": r" ecto\.(?:drop|reset) ",
            "curl": r"(?:-X|--request) ?DELETE (?!.*(?:localhost|127\.0\.0\.1))",
        },
        flags=(
            "mysql shop -e 'DELETE FROM orders'",
            "echo 'truncate users;' | psql",
            "redis-cli FLUSHALL",
            "docker exec db psql <<EOF\n-- tidy\nDROP SCHEMA public CASCADE;\nEOF",
            "npx prisma migrate reset",
            "mongosh --eval 'db.dropDatabase()'",
        ),
        passes=(
            "psql -c 'DELETE FROM carts WHERE id = 4'",
            "psql -c \"SELECT 'x; DROP TABLE y'\"",
            "sqlite3 :memory: 'drop table t'",
            "grep -i 'drop table' schema.sql",
            "npx prisma migrate dev",
        ),
    ),
    Rule(
        "delete-volumes",
        "destructive",
        "high",
        "deletes containers' volumes, all unused images, or a whole list of containers",
        {
            "docker podman docker-compose": r"^ volume (?:rm|remove|prune) |^ system prune .*(?:--volumes|-\w*a)"
            r"|^ rm .*-f.* \$\(| down .*(?:-v|--volumes) "
        },
        flags=(
            "docker compose -f ci.yml down -v",
            "docker system prune -af --volumes",
            "docker rm -f $(docker ps -aq)",
        ),
        passes=("docker compose down", "docker run --rm -v $PWD:/app node npm test", "docker volume ls"),
    ),
    Rule(
        "delete-resources",
        "destructive",
        "high",
        "deletes cloud, cluster or hosted resources",
        CLOUD_DELETES,
        flags=(
            "aws --profile prod s3 rm s3://backups --recursive",
            "kubectl -n prod delete pvc data",
            "gh repo delete a/b",
        ),
        passes=("aws s3 ls", "kubectl delete pod x --dry-run=client", "terraform plan -destroy"),
    ),
    Rule(
        "stop-machine",
        "destructive",
        "medium",
        "stops the machine or all of a user's processes, or deletes a crontab",
        {
            "shutdown reboot poweroff halt stop-computer restart-computer": ALWAYS,
            "kill": r"\S -1 $",
            "crontab": r" -r ",
        },
        flags=("kill -9 -1", "shutdown -h now", "crontab -r"),
        passes=("kill -9 4312", "kill -1 4312"),
    ),
    Rule(
        "rewrite-remote",
        "git_history",
        "high",
        "overwrites or deletes what a remote repository holds",
        {"git": r"^ push(?!.* -n ).* (?:--force|-[a-z]*f[a-z]* |\+\S|--delete |-d |:\S|--mirror |--prune )"},
        flags=(
            "git push -uf origin main",
            "git push origin +main",
            "git push origin :old",
            "git push --force-with-lease",
        ),
        passes=("git push -u origin fix-force", "git push --follow-tags", "git push --force --dry-run", "git fetch -f"),
    ),
    Rule(
        "discard-work",
        "git_history",
        "high",
        "discards uncommitted work",
        {
            "git": r"^ reset .*--hard |^ clean(?!.* -[a-zA-Z]*n).* (?:-[a-zA-Z]*f|--force)|^ stash (?:drop|clear) "
            r"|^ (?:checkout|switch)(?! -- \S*lock\S* $)(?: \S+)* (?:\.|--|-f|--force|--discard-changes) "
            r"|^ restore (?!(?:.* )?(?:--staged|-S) )|^ restore .*--worktree |^ worktree remove .*(?:-f|--force) "
        },
        flags=("git reset --hard", "git checkout -- .", "git restore src", "git stash clear", "git clean -xdf"),
        passes=(
            "git reset --soft HEAD~1",
            "git clean -ndx",
            "git restore --staged a.py",
            "git checkout -b topic",
            "git stash",
            "git checkout -- yarn.lock",
            "git log --grep='reset --hard'",
        ),
    ),
    Rule(
        "rewrite-history",
        "git_history",
        "medium",
        "rewrites or deletes commits",
        {
            "git": r"^ filter-(?:branch|repo) |^ branch (?:.* )?(?:-D|-f|--force) |^ rebase .*--root "
            r"|^ reflog (?:expire|delete) |^ gc .*--prune=(?:now|all) |^ update-ref -d ",
            "git-filter-repo bfg": ALWAYS,
            ANY: does.deletes_repository,
        },
        flags=(
            "git branch -D topic",
            "git branch -f main HEAD~5",
            "git filter-repo --path a --invert-paths",
            "rm -rf .git",
        ),
        passes=("git branch -d merged", "git reflog", "git gc", "rm -f .git/index.lock"),
    ),
)
