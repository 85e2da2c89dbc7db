find_package(Threads REQUIRED)
tally_layer(collect tally_base tally_events tally_processor tally_profile tally_symbols tally_unwind
  tally_x86 Threads::Threads)
