// Keeps many small blocks live, and walks through them.
#include <stdio.h>
#include <stdlib.h>

struct Node {
  struct Node* next;
  long value;
};

int main(int count, char** words) {
  struct Node* head = NULL;
  for (long left = count > 1 ? atol(words[1]) : 0; left > 0; --left) {
    struct Node* node = malloc(sizeof *node);
    if (node == NULL) abort();
    *node = (struct Node){head, left};
    head = node;
  }
  long sum = 0;
  while (head != NULL) {
    struct Node* next = head->next;
    sum += head->value;
    free(head);
    head = next;
  }
  printf("%ld\n", sum);
  return 0;
}
