import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.hadoop.hive.common.ValidReaderWriteIdList;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.LockComponentBuilder;
import org.apache.hadoop.hive.metastore.LockRequestBuilder;
import org.apache.hadoop.hive.metastore.api.DataOperationType;
import org.apache.hadoop.hive.metastore.api.FieldSchema;
import org.apache.hadoop.hive.metastore.api.StorageDescriptor;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.ql.io.AcidInputFormat;
import org.apache.hadoop.hive.ql.io.BucketCodec;
import org.apache.hadoop.hive.ql.io.orc.OrcInputFormat;
import org.apache.hadoop.hive.serde2.SerDeUtils;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorUtils;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;

/** The commands that Hive 3 and Hive 4 share, each carried out by that version's own classes. */
final class Warehouse {
    static final ObjectMapper JSON = new ObjectMapper();

    record Row(Object values, StructObjectInspector inspector, List<String> partition, long writeId,
               int bucket, int wanted) {
        String toJson() throws IOException {
            return JSON.writeValueAsString(Map.of(
                "row", JSON.readTree(SerDeUtils.getJSONString(values, inspector)),
                "partition", partition, "write_id", writeId, "bucket", bucket, "wanted", wanted));
        }
    }

    interface Visitor {
        void visit(Row row) throws IOException;
    }

    /** Runs schema.sql, if the database is new. */
    static void prepare() throws Exception {
        if (Files.exists(Path.of("metastore")))
            return;
        derby(Files.readString(Path.of("schema.sql")).replaceAll("--.*", "").split(";"));
    }

    static void awaitPort(int port) throws InterruptedException {
        for (;; Thread.sleep(50)) {
            try {
                new Socket("127.0.0.1", port).close();
                return;
            } catch (IOException notYet) {
                continue;
            }
        }
    }

    static String run(IMetaStoreClient client, String name, List<String> arguments)
        throws Exception {
        return switch (name) {
            case "derby" -> derby(arguments.get(0));
            case "read" -> {
                var lines = new StringBuilder();
                read(client, arguments.get(0), row -> lines.append(row.toJson()).append('\n'));
                yield lines.toString();
            }
            case "totals" -> {
                long[] totals = new long[3];
                read(client, arguments.get(0), row -> {
                    totals[0]++;
                    for (Object value : row.inspector.getStructFieldsDataAsList(row.values))
                        totals[1] += ((IntWritable) value).get();
                    totals[2] += row.bucket == row.wanted ? 0 : 1;
                });
                yield JSON.writeValueAsString(totals);
            }
            case "property" -> {
                Table table = client.getTable("default", arguments.get(0));
                table.putToParameters(arguments.get(1), arguments.get(2));
                client.alter_table("default", table.getTableName(), table);
                yield "";
            }
            case "lock" -> {
                long txn = client.openTxn("holder");
                var part = new LockComponentBuilder().setDbName("default").setTableName(arguments.get(0))
                    .setExclusive().setOperationType(DataOperationType.NO_TXN).build();
                client.lock(new LockRequestBuilder("test").setTransactionId(txn).setUser("holder")
                    .addLockComponent(part).build());
                yield Long.toString(txn);
            }
            case "commit" -> {
                long txn = client.openTxn("test");
                client.commitTxn(txn);
                yield Long.toString(txn);
            }
            case "abort" -> {
                client.rollbackTxn(Long.parseLong(arguments.get(0)));
                yield "";
            }
            case "transactions" -> client.showTxns().getOpen_txns().stream()
                .map(txn -> txn.getId() + " " + txn.getState() + " " + txn.getLastHeartbeatTime())
                .collect(Collectors.joining("\n"));
            default -> throw new IllegalArgumentException(name);
        };
    }

    private static String derby(String... statements) throws Exception {
        try (var connection = DriverManager.getConnection("jdbc:derby:metastore;create=true");
             var runner = connection.createStatement()) {
            for (String statement : statements)
                if (!statement.isBlank())
                    runner.execute(statement);
        }
        return "";
    }

    private static void read(IMetaStoreClient client, String name, Visitor visitor) throws Exception {
        Table table = client.getTable("default", name);
        List<FieldSchema> columns = table.getSd().getCols();
        JobConf job = new JobConf(new HiveConf());
        table.getParameters().forEach(job::set);
        job.set("hive.transactional.table.scan", "true");
        String transactions = client.getValidTxns().writeToString();
        var ids = client.getValidWriteIds(List.of("default." + name), transactions).get(0);
        var valid = new ValidReaderWriteIdList(
            ids.getFullTableName(), ids.getInvalidWriteIds().stream().mapToLong(id -> id).toArray(),
            BitSet.valueOf(ids.getAbortedBits()), ids.getWriteIdHighWaterMark(),
            ids.isSetMinOpenWriteId() ? ids.getMinOpenWriteId() : Long.MAX_VALUE);
        job.set("hive.txn.valid.txns", transactions);
        job.set("hive.txn.valid.writeids", valid.writeToString());
        job.setInt("bucket_count", table.getSd().getNumBuckets());
        job.set("schema.evolution.columns",
                columns.stream().map(FieldSchema::getName).collect(Collectors.joining(",")));
        job.set("schema.evolution.columns.types",
                columns.stream().map(FieldSchema::getType).collect(Collectors.joining(":")));
        if (table.getPartitionKeysSize() == 0)
            read(job, table.getSd(), List.of(), visitor);
        else
            for (var partition : client.listPartitions("default", name, (short) -1))
                read(job, partition.getSd(), partition.getValues(), visitor);
    }

    private static void read(JobConf job, StorageDescriptor storage, List<String> partition,
                             Visitor visitor) throws Exception {
        FileInputFormat.setInputPaths(job, new org.apache.hadoop.fs.Path(storage.getLocation()));
        var format = new OrcInputFormat();
        for (var split : format.getSplits(job, 1)) {
            var reader = format.getReader(split, new AcidInputFormat.Options(job).reporter(Reporter.NULL));
            var inspector = (StructObjectInspector) reader.getObjectInspector();
            var id = reader.createKey();
            for (var row = reader.createValue(); reader.next(id, row); ) {
                int field = id.getBucketProperty();
                visitor.visit(new Row(row, inspector, partition, id.getWriteId(),
                                      BucketCodec.determineVersion(field).decodeWriterId(field),
                                      bucketOf(job, storage, inspector, row)));
            }
            reader.close();
        }
    }

    private static int bucketOf(JobConf job, StorageDescriptor storage,
                                StructObjectInspector inspector, Object row) {
        if (storage.getNumBuckets() <= 0)
            return 0;
        var fields = storage.getBucketCols().stream().map(inspector::getStructFieldRef).toList();
        Object[] values = fields.stream().map(f -> inspector.getStructFieldData(row, f)).toArray();
        var types = fields.stream().map(f -> f.getFieldObjectInspector()).toArray(ObjectInspector[]::new);
        return job.getInt("bucketing_version", 1) == 2
            ? ObjectInspectorUtils.getBucketNumber(values, types, storage.getNumBuckets())
            : ObjectInspectorUtils.getBucketNumberOld(values, types, storage.getNumBuckets());
    }
}
