#include "symbols/cursor.h"

#include "base/error.h"

namespace tally {

void Cursor::fail(const char* why) const { tally::fail("{} {}", section_, why); }

}  // namespace tally
