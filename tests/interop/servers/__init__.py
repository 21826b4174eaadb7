"""Other people's servers, run for real on loopback. Each module starts one kind.

with Hdfs(folder) as hdfs:
    ...  # write to hdfs.web_uri
    hdfs.download("/logs", folder / "copy")
"""
