# Firmware, Rebeca and ActiveMQ in one run, which is also a test.

DEMO_DEVICE := $(FIRMWARE)/mps2-an385/device.elf

.PHONY: demo-gateways
demo-gateways: prepare-gateway-jms $(DEMO_DEVICE) ## Have a JMS consumer's selector run in firmware under QEMU
	@$(GATEWAY_ENV) $(TEST_WRAPPER_jms) python3 gateways/demo/run.py $(DEMO_DEVICE)
