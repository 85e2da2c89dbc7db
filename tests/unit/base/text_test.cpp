#include "base/text.h"

#include <gtest/gtest.h>

namespace tally {

TEST(Text, PrintableShowsControlsAndMarksWhatIsNotUtf8) {
  EXPECT_EQ(printable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(printable("caf\xe9 café"), "caf\ufffd café");
  EXPECT_EQ(valid_utf8("\xed\xa0\x80|\xc0\xaf|\xe2\x82"), "\ufffd|\ufffd|\ufffd");
  EXPECT_EQ(printable("\xc2\x9b"), "\\x9b");
}

TEST(Text, LinesIgnoreMarksAndEndings) {
  LineReader lines("f", "\xef\xbb\xbfone\r\n\nthree");
  EXPECT_EQ(lines.next(), "one");
  EXPECT_EQ(lines.next(), "");
  EXPECT_EQ(lines.next(), "three");
  EXPECT_EQ(lines.next(), std::nullopt);
}

TEST(Text, NumbersAreWholeOrNothing) {
  EXPECT_EQ(parse_unsigned("ff", 16), 255U);
  EXPECT_EQ(parse_unsigned("12x"), std::nullopt);
  EXPECT_EQ(parse_unsigned("18446744073709551616"), std::nullopt);
  EXPECT_EQ(with_commas(1234567), "1,234,567");
}

}  // namespace tally
