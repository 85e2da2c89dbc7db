import java.util.TreeMap;
import java.util.stream.IntStream;

/** Compiled code in several threads, with the faults that the JVM turns into exceptions. */
public class Checks {
  static int length(String text) {
    return text.length();
  }

  static int descend(int depth) {
    return descend(depth + 1) + 1;
  }

  static long work(int seed) {
    TreeMap<Integer, String> map = new TreeMap<>();
    long sum = 0;
    for (int i = 0; i < 50_000; i++) {
      map.put(i * seed % 5003, "n" + i);
      try {
        sum += length(i % 20_000 == 19_999 ? null : map.firstEntry().getValue());
      } catch (NullPointerException expected) {
        sum += 1_000_000;
      }
    }
    try {
      return descend(0);
    } catch (StackOverflowError expected) {
      return sum;
    }
  }

  public static void main(String[] arguments) {
    System.out.println(IntStream.range(1, 5).parallel().mapToLong(Checks::work).sum());
  }
}
