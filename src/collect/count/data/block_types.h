#pragma once

// What the blocks of an allocator's call hold, if the debug information says so. It does in the
// containers of C++ and Rust, and wherever the call's result goes into a pointer with a type.

#include <optional>

#include "symbols/dwarf/locals.h"

namespace tally {

struct BlockType {
  const dwarf::Type* type = nullptr;
  std::string pointer;  // its name, if it has one
  bool is_from_pointer = false;
};

// Of one file. Damaged debug information throws.
class BlockTypes {
public:
  BlockTypes(ElfFile binary, dwarf::Types& types)
      : binary_(std::move(binary)), types_(types), locals_(types) {}

  // These take the address of a call. The second result says whether Rust's, of which an outer
  // call knows better, since the compiler folds the inner functions of types that have one size.
  std::pair<const dwarf::Type*, bool> of_container(uint64_t call);
  // Of several pointers, that to the largest type that goes into `size` a whole number of times.
  BlockType of_result(uint64_t call, uint64_t size);
  // The one container of such elements that is being constructed there, inlined; or else empty.
  std::string container_at(uint64_t call, const dwarf::Type& element);

private:
  const dwarf::Type* rust_element_of(dwarf::EntryPlace function);

  const ElfFile binary_;
  dwarf::Types& types_;
  dwarf::Locals locals_;
};

}  // namespace tally
