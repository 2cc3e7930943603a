import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** Runs a name node and a data node on loopback: RunHdfs FOLDER PORT. */
public final class RunHdfs {
    public static void main(String[] arguments) throws Exception {
        Configuration configuration = new HdfsConfiguration();
        configuration.set("hadoop.tmp.dir", arguments[0]);
        configuration.set("fs.defaultFS", "hdfs://127.0.0.1:" + arguments[1]);
        configuration.set("dfs.replication", "1");
        configuration.set("dfs.datanode.hostname", "127.0.0.1");
        for (String service : new String[] {"namenode.http-", "datanode.", "datanode.http.", "datanode.ipc."}) {
            configuration.set("dfs." + service + "address", "127.0.0.1:0");
        }
        DefaultMetricsSystem.setMiniClusterMode(true);
        NameNode.format(configuration);
        NameNode names = NameNode.createNameNode(new String[0], configuration);
        DataNode data = DataNode.createDataNode(new String[0], configuration);
        while (!data.isDatanodeFullyStarted()) {
            Thread.sleep(50);
        }
        System.out.println("HDFS is up");
        names.join();
    }
}
