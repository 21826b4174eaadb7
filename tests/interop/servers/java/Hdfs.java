import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.metrics2.lib.MutableCounterLong;

/**
 * Hdfs RPC_PORT HTTP_PORT [RPC_PORT HTTP_PORT]: one NameNode, or an active and a standby, and a
 * DataNode, with their data in the working folder.
 */
public final class Hdfs {
    public static void main(String[] arguments) {
        int[] ports = Arrays.stream(arguments).mapToInt(Integer::parseInt).toArray();
        Console.serve(() -> {
            MiniDFSCluster cluster = start(ports);
            return (name, words) -> {
                switch (name) {
                    case "dfs":
                        return shell(words);
                    case "data-node-port":
                        return String.valueOf(cluster.getDataNodes().get(0).getInfoPort());
                    case "syncs":
                        return syncs(cluster);
                    case "activate":
                        cluster.transitionToActive(Integer.parseInt(words.get(0)));
                        return "";
                    case "stand-by":
                        cluster.transitionToStandby(Integer.parseInt(words.get(0)));
                        return "";
                    case "shut-down":
                        cluster.shutdownNameNode(Integer.parseInt(words.get(0)));
                        return "";
                    default:
                        throw new IllegalArgumentException(name);
                }
            };
        });
    }

    private static MiniDFSCluster start(int[] ports) throws IOException {
        File data = new File("data").getAbsoluteFile();
        var builder = new MiniDFSCluster.Builder(new HdfsConfiguration(), data);
        if (ports.length == 2) {
            builder.nameNodePort(ports[0]).nameNodeHttpPort(ports[1]);
        } else {
            var service = new MiniDFSNNTopology.NSConf("lake");
            for (int i = 0; i < 2; i++)
                service.addNN(new MiniDFSNNTopology.NNConf("nn" + i)
                                  .setIpcPort(ports[2 * i])
                                  .setHttpPort(ports[2 * i + 1]));
            builder.nnTopology(new MiniDFSNNTopology().addNameservice(service));
        }
        MiniDFSCluster cluster = builder.format(!data.exists()).build();
        if (ports.length > 2)
            cluster.transitionToActive(0);
        cluster.waitActive();
        return cluster;
    }

    /** How often the DataNode has forced a block to its disk. */
    private static String syncs(MiniDFSCluster cluster) throws Exception {
        Object metrics = cluster.getDataNodes().get(0).getMetrics();
        var counter = metrics.getClass().getDeclaredField("fsyncCount");
        counter.setAccessible(true);
        return String.valueOf(((MutableCounterLong) counter.get(metrics)).value());
    }

    /** What `hdfs dfs` does. */
    private static String shell(List<String> arguments) throws Exception {
        var printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, UTF_8));
        try {
            if (new FsShell(new HdfsConfiguration()).run(arguments.toArray(String[]::new)) != 0)
                throw new IOException("hdfs dfs " + arguments + " failed; see the server's log");
            return printed.toString(UTF_8);
        } finally {
            System.setOut(System.err);
        }
    }
}
