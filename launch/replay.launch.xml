<!-- Plays any recording as if it were a camera, and labels it live. -->
<launch>
  <arg name="input" description="A folder or bag that `densegt label` reads."/>
  <arg name="rate" default="" description="A multiple of the recording's own speed; by default 1."/>
  <arg name="loop" default="" description="true to start again at the end."/>

  <include file="$(find-pkg-share densegt_ros)/launch/nodes.launch.xml">
    <arg name="use_sim_time" value="true"/>
  </include>

  <!-- When the recording ends, so does the launch, which closes any bag being recorded. -->
  <node pkg="densegt_ros" exec="player" name="player" namespace="$(var namespace)" output="screen" on_exit="shutdown">
    <env name="FASTRTPS_DEFAULT_PROFILES_FILE"
         value="$(env FASTRTPS_DEFAULT_PROFILES_FILE '$(find-pkg-share densegt_ros)/config/fastdds.xml')"/>
    <remap from="/tf" to="tf"/>
    <param from="$(var params_file)"/>
    <param name="wait_for" value="labeler"/>
    <param name="launch.input" value="$(var input)" type="str"/>
    <param name="launch.rate" value="$(var rate)" type="str"/>
    <param name="launch.loop" value="$(var loop)" type="str"/>
  </node>
</launch>
