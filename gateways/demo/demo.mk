# Firmware, Cyclone DDS, Rebeca and ActiveMQ in one run, which is also a test.

DEMO_DEVICE := $(FIRMWARE)/mps2-an385/device.elf

$(GATEWAY_DIR)/demo-writer: gateways/demo/writer.c $(GATEWAY_DIR)/idl/weather.c
	$(call build_with_idl)

# The manual's example for DDS runs it.
test-docs: $(GATEWAY_DIR)/demo-writer

.PHONY: demo-gateways
demo-gateways: prepare-gateway-jms gateway-dds $(GATEWAY_DIR)/demo-writer need-namespaces
demo-gateways: $(DEMO_DEVICE) ## Have a JMS consumer's selector run in firmware, and a DDS writer reach it
	@$(GATEWAY_ENV) $(TEST_WRAPPER_jms) $(TEST_WRAPPER_dds) python3 gateways/demo/run.py $(DEMO_DEVICE)
