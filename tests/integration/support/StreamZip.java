import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;

/** Reads a ZIP from standard input, front to back, and prints each member's name, time and SHA-256. */
class StreamZip {
    public static void main(String[] arguments) throws Exception {
        var zip = new ZipInputStream(System.in);
        var buffer = new byte[1 << 16];
        for (ZipEntry entry; (entry = zip.getNextEntry()) != null; ) {
            var digest = MessageDigest.getInstance("SHA-256");
            for (int count; (count = zip.read(buffer)) > 0; ) digest.update(buffer, 0, count);
            var hash = HexFormat.of().formatHex(digest.digest());
            System.out.println(entry.getName() + " " + entry.getLastModifiedTime().toInstant() + " " + hash);
        }
    }
}
