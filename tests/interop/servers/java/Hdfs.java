import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Hdfs RPC_PORT HTTP_PORT: a NameNode and a DataNode, with their data in the working folder. */
public final class Hdfs {
    public static void main(String[] ports) {
        Console.serve(() -> {
            Configuration conf = new HdfsConfiguration();
            File data = new File("data").getAbsoluteFile();
            MiniDFSCluster cluster = new MiniDFSCluster.Builder(conf, data)
                                         .nameNodePort(Integer.parseInt(ports[0]))
                                         .nameNodeHttpPort(Integer.parseInt(ports[1]))
                                         .format(!data.exists())
                                         .build();
            cluster.waitActive();
            return (name, arguments) -> switch (name) {
                case "dfs" -> shell(arguments);
                default -> throw new IllegalArgumentException(name);
            };
        });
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
