#include "engine/data/objects.h"

#include <algorithm>
#include <span>

#include "engine/code/code_map.h"
#include "engine/data/allocations.h"
#include "engine/data/sharing.h"
#include "engine/support/containers.h"

namespace tally::engine {

using namespace recording;

namespace {

data::Catalogue* shared_catalogue;
const FileTable* program_table;
StableArray<FileTable::Range, 1 << 16> images;

std::span<const data::Variable> variables_in(const FileTable& table) {
  return {data::variables_of(table), table.variable_count};
}

void add_image(Thread& thread, const CodeRegion& code) {
  const FileTable& table = *code.file;
  const FileTable::Range image{table.image.start + code.bias, table.image.end + code.bias};
  if (images.has_room(1)) images.add(image);
  {
    const Holding holding(owners_lock);
    give_range(image.start, image.end, table.object);
    for (const data::Variable& variable : variables_in(table)) {
      const uint64_t start = variable.address + code.bias;
      if (!variable.is_thread_local) give_range(start, start + variable.size, variable.object);
    }
  }
  forget_owners(thread, image.start, image.end);
}

// A loader first maps the file over all the addresses that its segments will take.
bool is_being_loaded(const CodeRegion& code) {
  const FileTable& table = *code.file;
  return object_of_key(key_of(table.image.start + code.bias)) == table.object &&
         object_of_key(key_of(table.image.end - 1 + code.bias)) == table.object;
}

uint32_t object_of_file(Thread& thread, int file) {
  Mailbox& mailbox = thread.slab().mailbox;
  put_path_of(file, mailbox);
  return ask(mailbox, Request::name_file) ? mailbox.numbers[0] : data::other;
}

}  // namespace

void start_objects() {
  if (!settings.charges_data) return;
  shared_catalogue = reinterpret_cast<data::Catalogue*>(
      map_extent(session().catalogue_extent, sizeof(data::Catalogue)));
  if (shared_catalogue == nullptr) die_for_want_of_addresses();
  start_owners();
}

data::Catalogue& catalogue() { return *shared_catalogue; }

const data::Object& described_object(Thread& thread, uint32_t object) {
  const data::Object& about = catalogue().objects[object];
  if (about.form == data::Form::unknown && session().is_listening()) {
    thread.slab().mailbox.numbers[0] = object;
    ask(thread.slab().mailbox, Request::describe_object);
  }
  return about;
}

void give_to_object(Thread& thread, uint64_t start, uint64_t end, uint32_t object) {
  if (!settings.charges_data) return;
  {
    const Holding holding(owners_lock);
    give_range(start, end, object);
  }
  forget_owners(thread, start, end);
}

void note_image(Thread& thread, uint64_t code) {
  const CodeRegion* region = settings.charges_data ? find_code(code) : nullptr;
  if (region == nullptr || region->file == nullptr) return;
  if (images.size() == 0) program_table = region->file;
  add_image(thread, *region);
}

void note_mapping(Thread& thread, uint64_t start, uint64_t end, int protection, uint64_t flags,
                  int file) {
  if (!settings.charges_data) return;
  const bool is_in_image = std::ranges::any_of(images, [&](const FileTable::Range& image) {
    return image.start <= start && end <= image.end;
  });
  if (is_in_image) return;
  uint32_t object = data::other;
  if ((flags & MAP_ANONYMOUS) == 0) {
    object = object_of_file(thread, file);
  } else if ((flags & (MAP_STACK | MAP_GROWSDOWN)) != 0) {
    object = data::stacks;
  } else if (protection != PROT_NONE && !is_in_allocator(thread)) {
    object = object_of_block(thread, thread.top, end - start);
  }
  give_to_object(thread, start, end, object);
  const CodeRegion* code = find_code(start);
  if (code != nullptr && code->file != nullptr && is_being_loaded(*code)) add_image(thread, *code);
}

void note_unmapping(Thread& thread, uint64_t start, uint64_t end) {
  if (!settings.charges_data) return;
  const auto is_touched = [&](const FileTable::Range& image) {
    return image.start < end && start < image.end;
  };
  images.resize_down(std::remove_if(images.begin(), images.end(), is_touched) - images.begin());
  give_to_object(thread, start, end, data::other);
}

void note_remapping(Thread& thread, uint64_t from, uint64_t from_end, uint64_t to,
                    uint64_t to_end) {
  if (!settings.charges_data) return;
  const uint64_t key = key_of(from);
  note_unmapping(thread, from, from_end);
  const bool has_parts = catalogue().objects[object_of_key(key)].form != data::Form::whole;
  give_to_object(thread, to, to_end,
                 has_parts && offset_of_key(key) != 0 ? data::other : object_of_key(key));
}

void note_thread_variables(Thread& thread, uint64_t thread_pointer) {
  if (program_table == nullptr || thread_pointer == 0) return;
  // They come last.
  const auto variables = variables_in(*program_table);
  for (auto last = variables.rbegin(); last != variables.rend() && last->is_thread_local; ++last) {
    const uint64_t start = thread_pointer + last->address;
    give_to_object(thread, start, start + last->size, last->object);
  }
}

}  // namespace tally::engine
