if OPEN_MPI_4_1
mca_mca_pml_roceway_la_SOURCES += mca/release/4_1.cc
else
mca_mca_pml_roceway_la_SOURCES += mca/release/5_0.cc
endif
