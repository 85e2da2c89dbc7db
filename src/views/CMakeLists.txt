tally_layer(views tally_analysis tally_symbols)
