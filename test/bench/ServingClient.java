import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * The serving benchmark's JDBC client. For each line of its input it makes one run, and prints the
 * transactions and the seconds. serving_clients.py writes the lines, and explains the keys.
 */
public final class ServingClient implements AutoCloseable {
    private static final int LIST_KEYS = 100;
    private static final int BATCH_ROWS = 1000;
    private static final long SCATTER = 2654435761L;
    private static final String[] TYPES = {
        "int8", "int8", "int4", "int2", "numeric", "float8", "bool", "timestamptz", "text", "text"};

    private record Run(String database, String options, String form, boolean skewed, long rows,
                       int clients, double seconds, long seed, String onConflict) {
        static Run parse(String line) {
            String[] fields = line.split("\t");
            return new Run(fields[0], fields[1], fields[2], fields[3].equals("skewed"),
                           Long.parseLong(fields[4]), Integer.parseInt(fields[5]),
                           Double.parseDouble(fields[6]), Long.parseLong(fields[7]), fields[8]);
        }

        String sql() {
            return switch (form) {
                case "point" -> "SELECT * FROM accounts WHERE id = ?";
                case "list" -> "SELECT * FROM accounts WHERE id = ANY (?)";
                case "unnest" -> "INSERT INTO accounts SELECT * FROM unnest(?"
                        + ", ?".repeat(TYPES.length - 1) + ") " + onConflict;
                default -> "INSERT INTO accounts VALUES (?"
                        + ", ?".repeat(TYPES.length - 1) + ") " + onConflict;
            };
        }
    }

    private final Run run;
    private final int number;
    private final SplittableRandom random;
    private final Connection connection;
    private final PreparedStatement statement;

    private ServingClient(Run run, int number) throws SQLException {
        this.run = run;
        this.number = number;
        random = new SplittableRandom(run.seed + number);
        Properties properties = new Properties();
        properties.setProperty("user", System.getenv("PGUSER"));
        properties.setProperty("options", run.options);
        properties.setProperty("socketFactory", "UnixSockets");
        properties.setProperty("sslmode", "disable");
        properties.setProperty("gssEncMode", "disable");
        properties.setProperty("reWriteBatchedInserts", "" + run.form.equals("multirow"));
        connection = DriverManager.getConnection("jdbc:postgresql:" + run.database, properties);
        statement = connection.prepareStatement(run.sql());
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }

    private long[] keys(int count, int shares, int share) {
        long among = run.rows / shares;
        double u = random.nextDouble();
        long[] keys = new long[count];
        for (int i = 0; i < count; i++) {
            double rank = run.skewed ? i - 1 + Math.pow(among - count, (i + u) / count)
                                     : (i + u) * (among / count);
            keys[i] = (long) rank * SCATTER % among * shares + share + 1;
        }
        return keys;
    }

    private Object[][] batch() {
        long version = random.nextLong(1, 1_000_000_000);
        OffsetDateTime now = OffsetDateTime.now();
        return Arrays.stream(keys(BATCH_ROWS, run.clients, number)).mapToObj(id -> {
            long mix = random.nextInt(Integer.MAX_VALUE);
            return new Object[] {
                id, version, (int) (mix % 100_000), (short) (mix % 50),
                BigDecimal.valueOf(mix % 10_000_000, 2), mix % 1_000_000 / 1024.0, mix % 10 != 0,
                now, "status " + mix % 8, Long.toHexString(mix * mix)};
        }).toArray(Object[][]::new);
    }

    private void lookUp(Object keys, int expected) throws SQLException {
        statement.setObject(1, keys);
        int found = 0;
        try (ResultSet rows = statement.executeQuery()) {
            while (rows.next()) {
                found++;
            }
        }
        if (found != expected) {
            throw new SQLException("found " + found + " rows for " + expected + " keys");
        }
    }

    private void upsertRows() throws SQLException {
        for (Object[] row : batch()) {
            for (int column = 0; column < row.length; column++) {
                statement.setObject(column + 1, row[column]);
            }
            statement.addBatch();
        }
        connection.setAutoCommit(false);
        statement.executeBatch();
        connection.commit();
    }

    private void upsertArrays() throws SQLException {
        Object[][] rows = batch();
        for (int column = 0; column < TYPES.length; column++) {
            Object[] values = new Object[rows.length];
            for (int row = 0; row < rows.length; row++) {
                values[row] = rows[row][column];
            }
            statement.setArray(column + 1, connection.createArrayOf(TYPES[column], values));
        }
        statement.executeUpdate();
    }

    private long repeatUntil(long deadline) throws SQLException {
        long transactions = 0;
        do {
            switch (run.form) {
                case "point" -> lookUp(keys(1, 1, 0)[0], 1);
                case "list" -> lookUp(keys(LIST_KEYS, 1, 0), LIST_KEYS);
                case "unnest" -> upsertArrays();
                default -> upsertRows();
            }
            transactions++;
        } while (System.nanoTime() < deadline);
        return transactions;
    }

    private static String measure(Run run) throws Exception {
        List<ServingClient> clients = new ArrayList<>();
        for (int number = 0; number < run.clients; number++) {
            clients.add(new ServingClient(run, number));
        }
        ExecutorService threads = Executors.newFixedThreadPool(run.clients);
        try {
            long start = System.nanoTime();
            long deadline = start + (long) (run.seconds * 1e9);
            List<Future<Long>> counts = new ArrayList<>();
            for (ServingClient client : clients) {
                counts.add(threads.submit(() -> client.repeatUntil(deadline)));
            }
            long transactions = 0;
            for (Future<Long> count : counts) {
                transactions += count.get();
            }
            return transactions + " " + (System.nanoTime() - start) / 1e9;
        } finally {
            threads.shutdown();
            for (ServingClient client : clients) {
                client.close();
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            System.out.println(measure(Run.parse(line)));
        }
    }
}
