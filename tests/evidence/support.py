def result(repo, *options, **more):
    return repo.cli("run", "010", "--json", *options, **more).json["results"][0]
