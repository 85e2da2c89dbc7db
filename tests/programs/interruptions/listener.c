// Says that it is ready, and waits for signals in the way that its argument names.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void say(const char* text) { write(1, text, strlen(text)); }

static void on_signal(int number) {
  if (number == SIGINT || number == SIGTERM) _exit(7);
  say(number == SIGCONT ? "continued\n" : "declined\n");
}

static int ends[2];

static void* outlive(void* first_thread) {
  pthread_join((pthread_t)first_thread, NULL);
  usleep(100000);
  close(ends[1]);
  getchar();
  _exit(0);
}

// Ends once its child has only a second thread, which lasts as long as the input.
static int leave_a_child(void) {
  char byte;
  pthread_t thread;
  pipe(ends);
  if (fork() == 0) {
    close(1);
    close(2);
    pthread_create(&thread, NULL, outlive, (void*)pthread_self());
    pthread_exit(NULL);
  }
  close(ends[1]);
  return read(ends[0], &byte, 1);
}

int main(int count, char** words) {
  const char* mode = words[count - 1];
  alarm(200);
  if (strcmp(mode, "leaves") == 0) return leave_a_child();
  if (strcmp(mode, "own_group") == 0) setpgid(0, 0);
  if (strcmp(mode, "stops") == 0) raise(SIGSTOP);
  if (strcmp(mode, "handles") == 0) {
    signal(SIGTSTP, on_signal);
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
  }
  signal(SIGCONT, on_signal);
  FILE* file = fopen("pid", "w");
  fprintf(file, "%d", getpid());
  fclose(file);
  say("ready\n");
  for (;;) pause();
}
