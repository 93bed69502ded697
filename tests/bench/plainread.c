/* The peer to beat for volumes: it opens, reads and closes the files that a
 * pattern matched at its start, and does nothing with their text.
 *
 *   plainread PATTERN
 *
 * Prints "ready", then "read FILES" each second, until it is killed. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  glob_t files;
  char text[64];

  if (argc != 2 || glob(argv[1], 0, NULL, &files))
    errx(1, "give a pattern that matches some file");
  for (fputs("ready\n", stderr);;
       fprintf(stderr, "read %zu\n", files.gl_pathc)) {
    sleep(1);
    for (size_t i = 0; i < files.gl_pathc; i++) {
      int file = open(files.gl_pathv[i], O_RDONLY | O_CLOEXEC);
      if (file < 0 || read(file, text, sizeof text) < 0)
        err(1, "%s", files.gl_pathv[i]);
      close(file);
    }
  }
}
