# The module file, man pages, completion and examples that `make install` installs.

modulefiledir = $(pkgdatadir)/modulefiles
nodist_modulefile_DATA = contrib/install/module/roceway
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = contrib/install/completion/roceway
exampledir = $(docdir)/examples
dist_example_DATA = \
  contrib/slurm/checked.sbatch \
  contrib/slurm/mpirun.sbatch \
  contrib/slurm/osu.sbatch \
  contrib/slurm/per-task.sbatch \
  contrib/slurm/srun.sbatch
dist_man_MANS = contrib/install/roceway.1
nodist_man_MANS = contrib/install/roceway-settings.7 contrib/install/roceway-counters.7
CLEANFILES += $(nodist_modulefile_DATA) $(nodist_man_MANS)

contrib/install/module/roceway: contrib/install/module.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SED) 's|@bindir[@]|$(bindir)|; s|@mandir[@]|$(mandir)|' $< >$@

contrib/install/roceway-%.7: docs/%.md contrib/install/table-to-man.awk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	  $(AWK) -v topic=$* -f $(srcdir)/contrib/install/table-to-man.awk $< >$@
