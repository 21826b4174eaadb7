import java.io.BufferedReader;
import java.io.FileReader;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hive.streaming.HiveStreamingConnection;
import org.apache.hive.streaming.StrictDelimitedInputWriter;

/**
 * Streamer TABLE FILE ROWS: loads a CSV file with Hive's own streaming writer, that many rows to a
 * transaction. It does so twice, and prints the CPU seconds of the second time, when it is warm.
 */
public final class Streamer {
    public static void main(String[] arguments) throws Exception {
        var connection =
            HiveStreamingConnection.newBuilder()
                .withDatabase("default")
                .withTable(arguments[0])
                .withAgentInfo("bench")
                .withRecordWriter(StrictDelimitedInputWriter.newBuilder().withFieldDelimiter(',').build())
                .withHiveConf(new HiveConf())
                .connect();
        load(connection, arguments[1], Long.parseLong(arguments[2]));
        double before = cpuSeconds();
        load(connection, arguments[1], Long.parseLong(arguments[2]));
        System.out.println(cpuSeconds() - before);
        connection.close();
    }

    private static double cpuSeconds() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis() / 1e3;
    }

    private static void load(HiveStreamingConnection connection, String file, long rowsEach)
        throws Exception {
        try (var lines = new BufferedReader(new FileReader(file))) {
            lines.readLine();
            connection.beginTransaction();
            long rows = 0;
            for (String line; (line = lines.readLine()) != null; ) {
                connection.write(line.getBytes());
                if (++rows % rowsEach == 0) {
                    connection.commitTransaction();
                    connection.beginTransaction();
                }
            }
            connection.commitTransaction();
        }
    }
}
