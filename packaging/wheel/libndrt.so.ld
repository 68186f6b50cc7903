/* A wheel cannot hold symbolic links, so this linker script serves -lndrt. */
INPUT(libndrt.so.0)
