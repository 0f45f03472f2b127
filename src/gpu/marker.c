// The library that marks the end of the dynamic linker's list. See loaded_drivers.h.
_Static_assert(1, "C allows no empty source file");
