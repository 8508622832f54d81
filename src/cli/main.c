#include <stdio.h>

int main(void)
{
    puts("rosgate " ROSGATE_VERSION);
    return 0;
}
