// GCC and clang mangle this function differently, so clang cannot use the copy in a libfmt 9 that
// GCC built, such as Debian's.

#include <fmt/core.h>

#if defined(__clang__) && FMT_VERSION / 10000 == 9
#include <fmt/format.h>

template void fmt::detail::vformat_to<char>(buffer<char>&, string_view, format_args, locale_ref);
#endif
