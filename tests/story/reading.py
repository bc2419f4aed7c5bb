"""What a maintainer sees."""


def advice(api):
    api.settle()
    return {(one["action"], one["lane"], one["test"]): one for one in api.list("recommendations/")}


def newest_results(api, lane):
    run = max(api.list("runs/", lane=lane), key=lambda run: run["id"])
    return {one["test"]: one["outcome"] for one in api.list(f"runs/{run['id']}/results/")}
