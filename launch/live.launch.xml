<!-- Labels a running camera. docs/cameras.md has the settings that each driver needs. -->
<launch>
  <arg name="camera" default="generic" description="Whose topic names to use; generic is color/image and depth/image.">
    <choice value="generic"/>
    <choice value="realsense"/>
    <choice value="zed"/>
    <choice value="zed_5_0"/>
    <choice value="orbbec"/>
    <choice value="azure_kinect"/>
    <choice value="oak"/>
    <choice value="turtlebot4"/>
  </arg>

  <group if="$(equals $(var camera) generic)" scoped="false">
    <let name="default_color_image" value="color/image"/>
    <let name="default_color_info" value="color/camera_info"/>
    <let name="default_depth_image" value="depth/image"/>
    <let name="default_depth_info" value="depth/camera_info"/>
  </group>
  <group if="$(equals $(var camera) realsense)" scoped="false">
    <let name="default_color_image" value="camera/camera/color/image_raw"/>
    <let name="default_color_info" value="camera/camera/color/camera_info"/>
    <let name="default_depth_image" value="camera/camera/aligned_depth_to_color/image_raw"/>
    <let name="default_depth_info" value="camera/camera/aligned_depth_to_color/camera_info"/>
  </group>
  <group if="$(equals $(var camera) zed)" scoped="false">
    <let name="default_color_image" value="zed/zed_node/rgb/color/rect/image"/>
    <let name="default_color_info" value="zed/zed_node/rgb/color/rect/camera_info"/>
    <let name="default_depth_image" value="zed/zed_node/depth/depth_registered"/>
    <let name="default_depth_info" value="zed/zed_node/depth/camera_info"/>
  </group>
  <group if="$(equals $(var camera) zed_5_0)" scoped="false">
    <let name="default_color_image" value="zed/zed_node/rgb/image_rect_color"/>
    <let name="default_color_info" value="zed/zed_node/rgb/camera_info"/>
    <let name="default_depth_image" value="zed/zed_node/depth/depth_registered"/>
    <let name="default_depth_info" value="zed/zed_node/depth/camera_info"/>
  </group>
  <group if="$(equals $(var camera) orbbec)" scoped="false">
    <let name="default_color_image" value="camera/color/image_raw"/>
    <let name="default_color_info" value="camera/color/camera_info"/>
    <let name="default_depth_image" value="camera/depth/image_raw"/>
    <let name="default_depth_info" value="camera/depth/camera_info"/>
  </group>
  <group if="$(equals $(var camera) azure_kinect)" scoped="false">
    <let name="default_color_image" value="rgb/image_raw"/>
    <let name="default_color_info" value="rgb/camera_info"/>
    <let name="default_depth_image" value="depth_to_rgb/image_raw"/>
    <let name="default_depth_info" value="depth_to_rgb/camera_info"/>
  </group>
  <group if="$(equals $(var camera) oak)" scoped="false">
    <let name="default_color_image" value="oak/rgb/image_raw"/>
    <let name="default_color_info" value="oak/rgb/camera_info"/>
    <let name="default_depth_image" value="oak/stereo/image_raw"/>
    <let name="default_depth_info" value="oak/stereo/camera_info"/>
  </group>
  <group if="$(equals $(var camera) turtlebot4)" scoped="false">
    <let name="default_color_image" value="oakd/rgb/image_raw"/>
    <let name="default_color_info" value="oakd/rgb/camera_info"/>
    <let name="default_depth_image" value="oakd/stereo/image_raw"/>
    <let name="default_depth_info" value="oakd/stereo/camera_info"/>
  </group>

  <arg name="color_image" default="$(var default_color_image)" description="The colour topic, without a transport."/>
  <arg name="color_info" default="$(var default_color_info)" description="Its camera_info."/>
  <arg name="depth_image" default="$(var default_depth_image)" description="The depth topic, without a transport."/>
  <arg name="depth_info" default="$(var default_depth_info)" description="Its camera_info."/>
  <arg name="odom" default="odom" description="Odometry, used where /tf does not move the camera."/>
  <arg name="pose" default="pose" description="A PoseStamped, likewise."/>

  <set_remap from="color/image" to="$(var color_image)"/>
  <set_remap from="color/camera_info" to="$(var color_info)"/>
  <set_remap from="depth/image" to="$(var depth_image)"/>
  <set_remap from="depth/camera_info" to="$(var depth_info)"/>
  <set_remap from="odom" to="$(var odom)"/>
  <set_remap from="pose" to="$(var pose)"/>
  <include file="$(find-pkg-share densegt_ros)/launch/nodes.launch.xml"/>
</launch>
