import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.StatementSet;
import org.apache.flink.table.api.TableEnvironment;

/** Runs all INSERTs of a script as one job. A statement ends with a semicolon at the end of a line. */
public final class RunScript {
    public static void main(String[] arguments) throws Exception {
        Configuration configuration = new Configuration();
        Arrays.stream(arguments).skip(1).map(pair -> pair.split("=", 2))
                .forEach(pair -> configuration.setString(pair[0], pair[1]));
        TableEnvironment environment = TableEnvironment.create(configuration);
        StatementSet job = environment.createStatementSet();
        StringBuilder statement = new StringBuilder();
        for (String line : Files.readAllLines(Path.of(arguments[0]))) {
            if (!line.strip().startsWith("--")) {
                statement.append(line).append('\n');
            }
            String text = statement.toString().strip();
            if (text.endsWith(";")) {
                String sql = text.substring(0, text.length() - 1);
                if (sql.startsWith("INSERT")) {
                    job.addInsertSql(sql);
                } else {
                    environment.executeSql(sql);
                }
                statement.setLength(0);
            }
        }
        job.execute().await();
    }
}
