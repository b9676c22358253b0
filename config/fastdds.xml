<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's default shared memory is smaller than one image. This makes it large enough, for a publisher.
     The other transports stay as ROS sets them, so ROS_AUTOMATIC_DISCOVERY_RANGE still decides who can listen. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_shared_memory</transport_id>
        <type>SHM</type>
        <segment_size>33554432</segment_size>
        <maxMessageSize>8388608</maxMessageSize>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="densegt" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
        </userTransports>
        <useBuiltinTransports>true</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
