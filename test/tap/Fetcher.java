import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

/**
 * Arguments: a JDBC URL, and queries with one integer parameter. Runs each with the values 1 to 12,
 * which takes the driver to binary transfer and the server to generic plans. Rows are fetched a few
 * at a time, from two results in turn. Prints a count and a checksum of each result.
 */
public final class Fetcher {
    private static final int FETCH_SIZE = 700;

    private static final class Reading {
        private final ResultSet rows;
        private long count;
        private long checksum;

        Reading(PreparedStatement statement, int value) throws SQLException {
            statement.setFetchSize(FETCH_SIZE);
            statement.setInt(1, value);
            rows = statement.executeQuery();
        }

        boolean step() throws SQLException {
            if (!rows.next())
                return false;
            count++;
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++)
                checksum += (long) i * String.valueOf(rows.getObject(i)).hashCode();
            return true;
        }
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection(arguments[0])) {
            connection.setAutoCommit(false);
            for (int query = 1; query < arguments.length; query++) {
                PreparedStatement first = connection.prepareStatement(arguments[query]);
                PreparedStatement second = connection.prepareStatement(arguments[query]);
                for (int value = 1; value <= 12; value += 2) {
                    Reading a = new Reading(first, value);
                    Reading b = new Reading(second, value + 1);
                    while (a.step() | b.step())
                        continue;
                    System.out.printf("%d %d %d %d%n", a.count, a.checksum, b.count, b.checksum);
                }
            }
        }
    }
}
