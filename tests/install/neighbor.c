/* Uses Rebeca and neighbor.rs in one program. */
#include <rebeca.h>

bool neighbor_catches_its_panic(void);

int main(void) {
    rebeca_t *broker;
    return rebeca_open(NULL, &broker) || !neighbor_catches_its_panic() || rebeca_close(broker);
}
