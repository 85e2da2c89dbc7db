#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "collect/count/data/catalogue.h"
#include "collect/count/ledger.h"
#include "profile/profile_builder.h"

namespace tally {

// Gives a count profile its tables about data.
class DataProfileMaker {
public:
  struct Lookups {
    std::function<LocationId(Place)> location;
    std::function<ModuleId(uint32_t number)> module;
  };

  DataProfileMaker(const DataCatalogue& catalogue, const std::vector<Account>& accounts,
                   Profile& profile, Lookups lookups);

  // The code that the tables will refer to, besides what ran.
  void for_each_place(const std::function<void(Place)>& visit) const;
  void add(const Account& account, ThreadId thread);
  // After all the accounts.
  void finish();

private:
  void find_strides();
  DataObjectId object_for(uint32_t number);
  DataTypeId type_for(const dwarf::Type& type);
  DataCost row_for(const DataKey& key, ThreadId thread);
  void note_missing_types();

  const DataCatalogue& catalogue_;
  const std::vector<Account>& accounts_;
  Profile& profile_;
  ProfileBuilder builder_{profile_};
  const Lookups lookups_;
  std::map<uint32_t, uint64_t> strides_;  // of every object that was touched
  std::unordered_map<uint32_t, DataObjectId> objects_;
  std::unordered_map<const dwarf::Type*, DataTypeId> types_;
  std::map<std::pair<ProcessKey, uint32_t>, ThreadId> threads_;
  std::vector<std::pair<ProcessKey, uint32_t>> writers_;  // for each transfer
};

}  // namespace tally
