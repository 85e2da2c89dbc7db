// Puts the built page into the program, as a C string.
asm(".pushsection .rodata\n"
    ".globl tally_html_template\n"
    "tally_html_template:\n"
    ".incbin \"" TALLY_HTML_PATH "\" /* " TALLY_HTML_HASH
    " */\n"
    ".byte 0\n"
    ".popsection");
