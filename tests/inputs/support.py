import os

REPLACEMENTS = [
    'cp -p "$1" "$2"',
    'cd "${1%/*}" && tar cf ../new.tar "${1##*/}" && cd "${2%/*}" && tar xf "${1%/*}/../new.tar"',
    'cat "$1" > "$2" && touch -r "$1" "$2"',
]


def replace_keeping_time(repo, path, content, how):
    file = repo.path / path
    new = repo.write(f"../new/{file.name}", content)
    os.utime(new, ns=(file.stat().st_mtime_ns,) * 2)
    repo.run("sh", "-c", how, "sh", new, file).ok()


def result(repo, *options, **more):
    return repo.cli("run", "010", "--json", *options, **more).json["results"][0]
