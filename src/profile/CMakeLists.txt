tally_layer(profile tally_base)
