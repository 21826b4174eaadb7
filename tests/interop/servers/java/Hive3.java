import java.net.InetSocketAddress;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.metastore.security.TUGIContainingTransport;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive 3's metastore, on a socket of our own because its main listens on every interface. */
public final class Hive3 {
    public static void main(String[] none) {
        Console.serve(() -> {
            Warehouse.prepare();
            var conf = MetastoreConf.newMetastoreConf();
            int port = MetastoreConf.getIntVar(conf, MetastoreConf.ConfVars.SERVER_PORT);
            IHMSHandler handler =
                RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("test", conf, false), false);
            var server = new TThreadPoolServer(
                new TThreadPoolServer.Args(new TServerSocket(new InetSocketAddress("127.0.0.1", port)))
                    .transportFactory(new TUGIContainingTransport.Factory())
                    .processor(new TUGIBasedProcessor<>(handler)));
            new Thread(server::serve).start();
            var client = new HiveMetaStoreClient(conf);
            return (name, arguments) -> Warehouse.run(client, name, arguments);
        });
    }
}
