"""HDFS: Hadoop's own MiniDFSCluster, read back through Hadoop's own client."""

from harness import free_port
from servers.jvm import JavaServer, compiled, java, maven, write_site

HADOOP = "3.4.2"
ARTIFACTS = [
    f"org.apache.hadoop:hadoop-client-api:{HADOOP}",
    f"org.apache.hadoop:hadoop-client-runtime:{HADOOP}",
    f"org.apache.hadoop:hadoop-client-minicluster:{HADOOP}",
    # MiniDFSCluster uses these and does not declare them.
    "org.mockito:mockito-core:4.11.0",
    "junit:junit:4.13.2",
    "javax.xml.bind:jaxb-api:2.3.1",
    "org.slf4j:slf4j-simple:1.7.36",
]


class Hdfs(JavaServer):
    """`conf` is what a client takes as HADOOP_CONF_DIR. `settings` add to its hdfs-site.xml."""

    def __init__(self, folder, settings=None):
        super().__init__(folder)
        self.rpc_port, self.http_port = free_port(), free_port()
        self.uri = f"hdfs://127.0.0.1:{self.rpc_port}"
        self.web_uri = f"webhdfs://127.0.0.1:{self.http_port}"
        self.conf = self.folder / "conf"
        core = {
            "fs.defaultFS": self.uri,
            "hadoop.tmp.dir": self.folder / "tmp",
        }
        site = {
            "dfs.namenode.http-address": f"127.0.0.1:{self.http_port}",
            "dfs.replication": 1,
            "dfs.client.block.write.replace-datanode-on-failure.policy": "NEVER",
            "dfs.namenode.safemode.extension": 0,
            "dfs.heartbeat.interval": 1,
        }
        write_site(self.conf / "core-site.xml", core)
        write_site(self.conf / "hdfs-site.xml", site | (settings or {}))

    def command(self):
        classpath = [self.conf, *compiled(maven(ARTIFACTS), "Hdfs")]
        return java(classpath, "Hdfs", self.rpc_port, self.http_port)

    def dfs(self, *arguments):
        """Runs `hdfs dfs` with these arguments, and returns what it prints."""
        return self.ask("dfs", *arguments)

    def download(self, path, target):
        """Copies a file or a folder to `target`, which must not exist, and returns that."""
        self.dfs("-get", path, target)
        return target
