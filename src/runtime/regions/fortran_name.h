#pragma once

#include "recording/meter/layout.h"

namespace tally::meter {

// A Fortran string as a C string, without its trailing blanks.
class FortranName {
public:
  // Some compilers pass the length in 32 bits, so the rest of its register cannot be trusted.
  FortranName(const char* text, unsigned length) {
    while (length > 0 && text[length - 1] == ' ') --length;
    if (length > longest_region_name) length = longest_region_name;
    for (unsigned index = 0; index < length; ++index) text_[index] = text[index];
    text_[length] = '\0';
  }
  const char* c_str() const { return text_; }

private:
  char text_[longest_region_name + 1];
};

}  // namespace tally::meter
