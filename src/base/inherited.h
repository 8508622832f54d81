/* The files that a process gets from whoever started it. */
#pragma once

/* Closes every descriptor from `lowest` up, as closefrom does on a newer glibc than we need. */
void inherited_files_close(int lowest);
