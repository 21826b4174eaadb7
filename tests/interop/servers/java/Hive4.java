import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import javax.security.sasl.AuthenticationException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.MetaStorePreEventListener;
import org.apache.hadoop.hive.metastore.api.MetaException;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.events.PreEventContext;
import org.apache.hadoop.hive.metastore.security.HadoopThriftAuthBridge;
import org.apache.hadoop.hive.ql.txn.compactor.Worker;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hive.service.auth.PasswdAuthenticationProvider;
import org.apache.hive.service.cli.CLIService;
import org.apache.hive.service.cli.FetchOrientation;
import org.apache.hive.service.cli.FetchType;
import org.apache.hive.service.cli.SessionHandle;
import org.apache.hive.service.cli.thrift.ThriftBinaryCLIService;

/** Hive 4's metastore, and HiveServer2's SQL and Thrift services, without its web pages. */
public final class Hive4 {
    /** For hive.server2.custom.authentication.class. */
    public static final class Passwords implements PasswdAuthenticationProvider {
        @Override
        public void Authenticate(String user, String password) throws AuthenticationException {
            if (!password.equals("secret of " + user))
                throw new AuthenticationException("wrong password");
        }
    }

    /** For hive.metastore.pre.event.listeners, which is how Ranger is asked too. */
    public static final class Rights extends MetaStorePreEventListener {
        public Rights(Configuration conf) {
            super(conf);
        }

        @Override
        public void onEvent(PreEventContext event) throws MetaException {
            try {
                if (event.getEventType() == PreEventContext.PreEventType.ALTER_TABLE &&
                    UserGroupInformation.getCurrentUser().getShortUserName().equals("guest"))
                    throw new MetaException("guest may not do that");
            } catch (IOException failure) {
                throw new MetaException(failure.toString());
            }
        }
    }

    public static void main(String[] none) {
        Console.serve(() -> {
            Warehouse.prepare();
            startMetastore();
            HiveMetaStoreClient.setProcessorCapabilities(new String[] {
                "CONNECTORREAD", "EXTREAD", "EXTWRITE", "HIVEBUCKET2", "HIVEFULLACIDREAD",
                "HIVEFULLACIDWRITE", "HIVEMANAGEDINSERTREAD", "HIVEMANAGEDINSERTWRITE",
                "HIVEMANAGESTATS", "HIVEMQT", "HIVESQL"});
            var conf = new HiveConf();
            var service = new CLIService(null, true);
            service.init(conf);
            service.start();
            listen(service, List.of());
            var client = new HiveMetaStoreClient(conf);
            String user = UserGroupInformation.getLoginUser().getShortUserName();
            SessionHandle session = service.openSession(user, "", Map.of());
            return (name, arguments) -> switch (name) {
                case "sql" -> sql(service, session, arguments.get(0));
                case "listen" -> listen(service, arguments);
                case "compact" -> compact();
                default -> Warehouse.run(client, name, arguments);
            };
        });
    }

    private static void startMetastore() throws InterruptedException {
        var conf = MetastoreConf.newMetastoreConf();
        int port = MetastoreConf.getIntVar(conf, MetastoreConf.ConfVars.SERVER_PORT);
        new Thread(() -> {
            try {
                HiveMetaStore.startMetaStore(port, HadoopThriftAuthBridge.getBridge(), conf, false, null);
            } catch (Throwable failure) {
                failure.printStackTrace();
                Runtime.getRuntime().halt(1);
            }
        }).start();
        Warehouse.awaitPort(port);
    }

    private static String listen(CLIService service, List<String> settings) throws Exception {
        var conf = new HiveConf();
        for (String setting : settings)
            conf.set(setting.split("=", 2)[0], setting.split("=", 2)[1]);
        var listener = new ThriftBinaryCLIService(service);
        listener.init(conf);
        listener.start();
        Warehouse.awaitPort(conf.getIntVar(HiveConf.ConfVars.HIVE_SERVER2_THRIFT_PORT));
        return "";
    }

    private static String sql(CLIService service, SessionHandle session, String statement)
        throws Exception {
        var operation = service.executeStatement(session, statement, Map.of());
        var lines = new ArrayList<String>();
        for (int before = -1; operation.hasResultSet() && lines.size() > before; ) {
            before = lines.size();
            for (Object[] row : service.fetchResults(operation, FetchOrientation.FETCH_NEXT, 10000,
                                                     FetchType.QUERY_OUTPUT))
                lines.add(Warehouse.JSON.writeValueAsString(Arrays.asList(row)));
        }
        service.closeOperation(operation);
        return String.join("\n", lines);
    }

    /** Carries out one compaction that was asked for. */
    private static String compact() throws Exception {
        var worker = new Worker();
        worker.setConf(new HiveConf());
        worker.init(new AtomicBoolean(true));
        worker.run();
        return "";
    }
}
