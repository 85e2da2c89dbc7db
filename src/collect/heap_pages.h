#pragma once

namespace tally {

// Before building a large profile in one go: has malloc keep what is freed, and grow by huge pages.
// That saves most of the page faults.
void prefer_huge_pages_for_heap();

}  // namespace tally
